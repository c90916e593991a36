apiVersion: v1
kind: Secret
metadata:
    name: ENC[AES256_GCM,data:0dE=,iv:ConX4FBJ6NI9NbjhWUqV9qnSFfU9TYiWINjpAvyP/ww=,tag:9CJUFNEAU55vXyVWUtldbw==,type:str]
stringData:
    #ENC[AES256_GCM,data:k0sURKG/fZ9ijA==,iv:k4uHnloRuhKrOyZEqPtmjMXjKQx43ikg6HsScRI1Ac4=,tag:gudy1LeQf/slJPGiSr/H1Q==,type:comment]
    password: ENC[AES256_GCM,data:YSF1GBptCnD1NDAkLw==,iv:XUA7MPFuaPZ23Yr3e2aLdkiBBrxSe/3c68wtcrKGOi8=,tag:MjYD0NLk65L2wNGKMgxnTA==,type:str]
    answer: ENC[AES256_GCM,data:D7Ie,iv:+HVzsVrWKxsjHdtPDIBAwj+7CWS+cKWDGnOklMU7Z4E=,tag:FmxGAzdMi6TKtpKm04JiLA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBLOTJEbFFrSTNPTFBnT21Q
            UkJsZ1R4dDNLUXJTbWFNYWFZOTYwVlUvOVNnCk9FM1NOcFlFOFQwL3RxTmpjSjBt
            amlIUmxzUGVFczNCeWx6YnBtUG1JU0UKLS0tIGVGTzB2WEVFcHJTNjR5aTNpWFl2
            YkFrZmdndk9LbTNZZkRkQ3NET1dPejAKVwmZWMEsV4ryjStPQZp9PdUvW87C3rGx
            TI9piXwLJlnIpmKY2Jh4Vct901DeOhWy/VDdFsAgGU4QGmO1hK4pFg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1ezqak424dr6432pk65sdm9f0cu4jhrs5tvzafj3rtf0afc8pkdvqkwl6sv
    encrypted_regex: ^(name|stringData)$
    lastmodified: "2026-12-25T05:44:05Z"
    mac: ENC[AES256_GCM,data:2LSDJV/hf7pjn9pWkPWSeoHftUc/V80gF8DozwAcGnjEyNAPRDoWCD3VrNEV7FXZEdiFtUqsqFuqVyo4WW/71Vd3hTtEaz5vbLhq7+wrMq/VjTjRkFc7MKzzOrJkNy5u58xbTRS7C5Typ8vtL9S8X6q+T68alzzEouZl1AA6dag=,iv:8h8KRSO+WH3S5D2hzUlkZ8DBCvTXGqfS58eH4t9ZMu8=,tag:4uba3z0ONDCiULu9ZTtjGg==,type:str]
    version: 3.13.1
