"""What a GGUF model needs before it can run: its files, and llama.cpp."""
