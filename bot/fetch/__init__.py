"""All that comes from another host: chart archives and git repositories, from allowed hosts only."""
