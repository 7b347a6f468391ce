"""A small invented tourism web, and tweets about it."""
