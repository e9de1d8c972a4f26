"""From a plan to Parquet shards and their card."""
