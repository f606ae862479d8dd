"""What daytwo knows of Kubernetes objects; pure."""
