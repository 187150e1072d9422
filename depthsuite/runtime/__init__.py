"""Devices, threads, seeds, caches and classes named by import path."""
