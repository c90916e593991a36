apiVersion: v2
name: node-tuning
version: 1.0.0
