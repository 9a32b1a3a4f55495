"""Chats on disk: files, SQLite and CSV."""
