"""Ways of fine-tuning against their control: `compare` and `tune`."""
