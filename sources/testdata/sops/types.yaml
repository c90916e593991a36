apiVersion: example.com/v1
kind: Widget
metadata:
    name: first
clear:
    count: 3
    ratio: 0.5
    enabled: true
    since: 2024-01-02T03:04:05Z
    nothing: null
spec:
    count: ENC[AES256_GCM,data:bAC7ng==,iv:J7/trgkLN9KkU5W+kkKqlxGwn8UbsXQXaqK/eFT3RWw=,tag:k2Ukj/uBX0FHCqwezbjn8w==,type:int]
    ratio: ENC[AES256_GCM,data:r/mI,iv:0YNojmQZsnGgRem12f6933gft/PXVjlhj6CIBawSalE=,tag:DUtL6CPn5woGrezCDeN28Q==,type:float]
    enabled: ENC[AES256_GCM,data:9q/vTw==,iv:hVsFXX9KkJB7LOmnchm1B+TrX22xEVuuf0QZjfpuPvk=,tag:VIEnG4r4eIFwnJibC+o+pw==,type:bool]
    empty: ""
    hosts:
        - ENC[AES256_GCM,data:8uF1r9nC7/kVt/rJ1oXN/xXf3BY=,iv:O1wLYZxRv/watHsc6K0ZbUDA2c60g85QqZJCtPEah+c=,tag:l26q1zUODWPytT5TE9YQDQ==,type:comment]
        - ENC[AES256_GCM,data:ksW+vlJpCC7AcA5fL6k6,iv:mSI1tfBW+askkzsOZE+klVR6R1FZvTtYsmI/NP7uA64=,tag:WNsOZcyQ+SfXpp+NEgypuQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBVczVVODQrNFRNM0ZsSjFj
            TnBVbjZNZUZzVHJ1SXd6dk4yVm9mQmdGV1JrCkRhaXpRTUlTNjZXRzBQcFAyQ0do
            dWsxa3g1S1hDSUsweEpZQXgxemRVVzQKLS0tIEZ2NlNFR2tZK1BEUlNIQ3hqbzUz
            OU1hVWc1L2Z6SzJOSXJ2Y2ZBeFovdEUKllkfn6Z1Qk0H9NV4uD8Ig2FRqRIBo2NO
            W4aVzz6cpl5yuP0Y/XHwJseCYGm2d8wh1i9Pkc2P2OMg3ke0aFAF0A==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1ezqak424dr6432pk65sdm9f0cu4jhrs5tvzafj3rtf0afc8pkdvqkwl6sv
    encrypted_regex: ^(data|stringData|spec|users)$
    lastmodified: "2026-12-25T05:44:05Z"
    mac: ENC[AES256_GCM,data:VT5VPxw0Fnch2kWKkEtZ8dVSKYUk3nrFyzfQTgBtAtoky9qlAhHLiFpGTsR2RnXKfBZrY42sKCOD8GLLTvYV9QCzs0/3SConzULsaZc8Ux0mPPn8AVoWYE5VSmS7xYqcVKP9LZKexYLWYI5et3sgix+GJDXjHQpJY2kYE/fN5kY=,iv:2/slfZpxWIfBgdENEG1ELbjM2w26FG1Y6DIV3xtAoxc=,tag:EdH8NWQM5uHjyLPYoiCJRg==,type:str]
    version: 3.13.1
---
apiVersion: example.com/v1
kind: Widget
metadata:
    name: second
spec:
    token: ENC[AES256_GCM,data:bni6j6Hbzp9fYdkmkw==,iv:pLg0Me9EnD37Zvrlhewwqc+51oFarZOr+etfQYP/u4k=,tag:yrSNDMPXSWuaeh1ne/I4WA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBVczVVODQrNFRNM0ZsSjFj
            TnBVbjZNZUZzVHJ1SXd6dk4yVm9mQmdGV1JrCkRhaXpRTUlTNjZXRzBQcFAyQ0do
            dWsxa3g1S1hDSUsweEpZQXgxemRVVzQKLS0tIEZ2NlNFR2tZK1BEUlNIQ3hqbzUz
            OU1hVWc1L2Z6SzJOSXJ2Y2ZBeFovdEUKllkfn6Z1Qk0H9NV4uD8Ig2FRqRIBo2NO
            W4aVzz6cpl5yuP0Y/XHwJseCYGm2d8wh1i9Pkc2P2OMg3ke0aFAF0A==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1ezqak424dr6432pk65sdm9f0cu4jhrs5tvzafj3rtf0afc8pkdvqkwl6sv
    encrypted_regex: ^(data|stringData|spec|users)$
    lastmodified: "2026-12-25T05:44:05Z"
    mac: ENC[AES256_GCM,data:VT5VPxw0Fnch2kWKkEtZ8dVSKYUk3nrFyzfQTgBtAtoky9qlAhHLiFpGTsR2RnXKfBZrY42sKCOD8GLLTvYV9QCzs0/3SConzULsaZc8Ux0mPPn8AVoWYE5VSmS7xYqcVKP9LZKexYLWYI5et3sgix+GJDXjHQpJY2kYE/fN5kY=,iv:2/slfZpxWIfBgdENEG1ELbjM2w26FG1Y6DIV3xtAoxc=,tag:EdH8NWQM5uHjyLPYoiCJRg==,type:str]
    version: 3.13.1
