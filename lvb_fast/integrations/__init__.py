"""Adapters to other libraries, one module each. Each imports its own library, and no other."""
