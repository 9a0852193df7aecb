"""What every study runs on: its splits, its trials and its folder."""
