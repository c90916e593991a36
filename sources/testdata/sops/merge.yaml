apiVersion: v1
kind: ConfigMap
metadata:
    name: settings
    annotations:
        kustomize.config.k8s.io/behavior: merge
        kustomize.config.k8s.io/needs-hash: "true"
data:
    token: ENC[AES256_GCM,data:aXdphnspvqjv+OBpaQ==,iv:jqeG3tjscDxcPAt1ods2F+Sb7PS19SogbE0zqR/3AvI=,tag:NF6+izC1GaLPil7KDmeUqg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBqYnQ1aWhwa0kySEhmN1Ez
            SVBnM1N0WlpUMDZ5SDlESElPS1VyNmFRSlI4CjBDQVZsck9UMk90NEM5WVRFb2xH
            ZFZxakF0bzhRdG9vV2hXcFNIaFhkNFEKLS0tIC9WSVB4MmZsYmtvdk4vRlZFYjl0
            TmVnKytjU01FY25qNlNRN3FEL2lGbXMKJi4c61LyRz7Rqk5JUprRRmvRXBrlgnL+
            gr3L2gOyVSA7ID6C7KBVv9/TiaMtV/tWOV5CpZrJcWnfRlZRGpYY3Q==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1ezqak424dr6432pk65sdm9f0cu4jhrs5tvzafj3rtf0afc8pkdvqkwl6sv
    encrypted_regex: ^(data|stringData|spec|users)$
    lastmodified: "2026-12-25T05:44:05Z"
    mac: ENC[AES256_GCM,data:Fi3jQmDAgDhKIpsGef3LON1TIovknLCCBkH4aavxVhEgkBx0Ivd6Q27wB37VgBdE3b9ocEkaL9dzIXL9pj7AQF5yfLNTqamu4hQyi6FfEwyhlIENMCVMZZWgrOjCbQOERKNDgRj30jzyeMjlzq8X/EbQ8ti6L746lD/3+MLf9q4=,iv:GpRusHRBjQwkW4A7a8uOjt/P3agkoFd1f1kgDh4Se68=,tag:KQ6XUOGr0iTPsNpvzsK3UA==,type:str]
    version: 3.13.1
