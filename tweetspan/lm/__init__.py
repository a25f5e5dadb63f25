"""The language models of fast.ai's lesson 8, from three words in a row to ULMFiT."""
