password: ENC[AES256_GCM,data:HsmkSXy17bPiK5KiDQ==,iv:l9yzfrpnbbe++n+dnFb3kKcaD0F3Krdh9stGlKfs5C8=,tag:HoNjDgQ/lGFPcjGTA9Pwsw==,type:str]
port: ENC[AES256_GCM,data:9Mjl/w==,iv:ZhlkFQfANQYaxcLoHSJwlYDDzy0O8O3cpydH6N9raQA=,tag:r1BJ03gyMF1Tu+7gKSyWMg==,type:int]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBjRUtlbkZDUHd6cHdXR2R6
            VjBVL2psV2Q5R3Jxd0lYVDVwMGppRlN4UG1zCnFnMEhnN2tUQTBRbFA3OUc3aVVC
            L2hLMG5yT24yWjZORmV2NzhFRTgwMDAKLS0tIEltMHRyRHdWV3g3VWQrcHdrK3Q2
            UnR2Tnl4Q21JUktwNGN1eHhBTnpxUEkKIQtZqw5gbL3vbFP3NpHV77lubd8Eh+k2
            v9dRPfAhjhvswOyrROPsH5qzj5wt9z/zRXb701hUan8Tv/u/ZseM1Q==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1ezqak424dr6432pk65sdm9f0cu4jhrs5tvzafj3rtf0afc8pkdvqkwl6sv
    lastmodified: "2026-12-25T05:44:05Z"
    mac: ENC[AES256_GCM,data:O2wco60GVOyfYHyWqdrJ69TM6DkVkZL1sWj+LWEBboKgEJt5fqLTlEN2PkyvZzWhZnLLh/BbxXpPyDtfDhVqC6nyDrMBwEjfH+hFqZY8ICnxZ5QXFtAJHwzpugg+hOZJ4OZu/0Qh+L/oBJbbA0baPmFyaTfaoQavUYMq6aVHKV8=,iv:kQKlCoi+WcHkqfE5ifTbuPHQjZrWlnVwIig5H75IYYw=,tag:MvLtxlhLbDA/fHb/1pmf7g==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
