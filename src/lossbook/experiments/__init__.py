"""Results that need no training."""
