"""The bot as a controller: it reads a merge request, and makes comment, threads and status match."""
