"""All SQL, one module for each subject. Functions return typed rows."""
