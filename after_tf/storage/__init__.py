"""Run folders, writes that survive a crash, digests and buckets."""
