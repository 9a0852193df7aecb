"""The SavedModel export and its verification."""
