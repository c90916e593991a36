# Copy to the top of the repository. Paths are relative to this file.
formatVersion: 1
targets:
  - name: prod
    path: clusters/prod
    snapshot: snapshots/prod.json
  - name: staging
    path: clusters/staging
    snapshot: snapshots/staging.json
