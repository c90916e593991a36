hugePages: 0
