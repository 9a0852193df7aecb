"""What a finished run is used for: predicting, explaining, scoring files and suggesting rows."""
