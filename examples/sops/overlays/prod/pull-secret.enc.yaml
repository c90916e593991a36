apiVersion: v1
kind: Secret
metadata:
    name: pull-secret
    namespace: openshift-config
type: kubernetes.io/dockerconfigjson
stringData:
    .dockerconfigjson: ENC[AES256_GCM,data:ARBnGQmTIFQBlzIHVlXfz/145sbmJiB4q6ImroXm7uOieca3oJrWWdcVXScgJQASTFXsh0TD7oh2vNwBMMVjr7m9/nEUVDFo/YoG5x/lUng+q/u7g4bz,iv:D+0D+Vaj5OoDuAblSOZHLqT7G11/s/kbTWiucM0uEjw=,tag:mCdeySQym827ErW+2ntOgQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBzOHVYZlZLWHlITi9OSVZS
            VWMwb1luQXhDdWU4RUd2UkNhMXdkOGxMUXdJCnI2c0FCVjF6L3RzdWdaeVBXYnQ2
            VnRiVkJ4dWFualFUcVBZalRXSkhONUkKLS0tIHB2RC95UldRcHNLSytVSXZBR1gr
            S1lXOUJyTzY3ZHJxbXdwQnNZWklvVU0KpdX0ObV3lA6yD4PBYJPfm5ZxWieVC1rG
            3EpY9idJD38BNRY0pf1PLJ9mLnusvZZSdy2hyp37DA41odH8wJvoHg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1m40809zrc8mndlxykagzxgzdfvvdkzzkklzdx3ttcx5argn8cqxsyqya8x
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T05:43:52Z"
    mac: ENC[AES256_GCM,data:9sst5ryNWjhtgFlwU9tvPex+wYUM4BIx2vi50DuJDP7PH2tcxAp4OJC6h1l4teht1tq7BdnNURm1lg/aDZ8qABgAWVPoDFVrcrsqvlLgW2+RM6Et71NYvYD1l8hV+bECpxMH25A32XoUpk5GY3JLeW6G5/HZLwqMj2+FsmODvx4=,iv:rFqPcTXvXyT3YngHUFvoVHp/YdNGpC7w3z4PYCAm2tc=,tag:Csk5rK2hcl5Q1eutt3oYNg==,type:str]
    version: 3.13.1
