gitlab:
  url: https://gitlab.example.com
