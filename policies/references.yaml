id: references
check: references
remedy: make the name or value lead to something that exists
