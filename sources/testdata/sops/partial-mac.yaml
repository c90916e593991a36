apiVersion: v1
kind: Secret
metadata:
    name: db
stringData:
    #ENC[AES256_GCM,data:0FeeRbN/8gPEkQ==,iv:KKMtlU470hs+qZJUXLp/g3WSYhFSnH6rZ4XMuvUO6fY=,tag:YQ1ki2Eq6YdPV5nCUJPCww==,type:comment]
    password: ENC[AES256_GCM,data:ropuXVBBkNQuTjd11g==,iv:09lLYTeKBiiQ42lhOsUCCRTt3CD18xw4Hm52iCBoJRs=,tag:FuZ8xfYdw9bllzAAt0dY/g==,type:str]
    answer: ENC[AES256_GCM,data:Co1v,iv:Pb/qIWnEuTQo5gBrN6SVyHuoqVypj0YwUM8TwyZCgcw=,tag:Ias1wcenNnCWqN0GkqAhXw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBOZThOd3M2TUlIRXhCT2cy
            aUx0NmZ3SnJXclY3S01JK2VRNzl1Z2hvdVZNCldER0owN2RzT244UFBIRVhXUmRl
            VVNSUzc3TC9HRFpPY3NOdW1nT3JlU2cKLS0tIHFsS0dDbUNPNEJHUGc2dmhnQVRn
            Y3ZPV0dSY1lMNW41TTdCOXovWDlRcGcKBATb2nW/HRzlykYG3GUJfxQ05/al+RFv
            Rl/KoiU/qX0PudJ00TfA3j+NmpRmbbgZsH7lQejjLSRxuM1z3MpYfQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1ezqak424dr6432pk65sdm9f0cu4jhrs5tvzafj3rtf0afc8pkdvqkwl6sv
    encrypted_regex: ^(data|stringData|spec|users)$
    lastmodified: "2026-12-25T05:44:05Z"
    mac: ENC[AES256_GCM,data:ZO3HhRoCUqq+IWE2nWvWEsXXmUJC4G6Z9IWS2szCYDfCk4kogzwdW8CJCRXIAoq8wf2XrWV1x/lic3sKt155qhgn34CihJwagIfco4xkIzhus9hM31qRKGDJkGL1PBYu0pPt6B5BqVnpYmWjH8xhrTl6or4j6yY34htgMMbEGm4=,iv:6L8z1Ql31TCh+wlcKWDAGN4mwZN6yYD6nz3kPIPrKZ0=,tag:CCZfKgaHIOX5f0y6kLX9Tg==,type:str]
    mac_only_encrypted: true
    version: 3.13.1
