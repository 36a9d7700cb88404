"""How the body responded around events, and how stretches and conditions differ within people."""
