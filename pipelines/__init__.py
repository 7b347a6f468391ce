"""The item pipelines, installed as seedcrawl.pipelines."""
