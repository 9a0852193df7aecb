"""What a finished run is used for: predicting, scoring files and suggesting rows."""
