"""The total reward: the limit of the discounted value as the discount rises to 1."""
