"""Crawling several sets of seeds on equal budgets."""
