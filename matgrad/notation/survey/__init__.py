"""What a look at the tokens tells before parsing: the language, and which words are names."""
