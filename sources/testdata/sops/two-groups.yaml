apiVersion: v1
kind: Secret
metadata:
    name: db
stringData:
    #ENC[AES256_GCM,data:lv6ovA7Z7y9dXw==,iv:XBuHmG1nBrdDRRRPHDz1V/P326KCgdSbQzxeoeHx97g=,tag:RA9STP24IdHSXDeajDE3Nw==,type:comment]
    password: ENC[AES256_GCM,data:06KAd7zypoD7DKkTwg==,iv:sUzdmgqvLH8G4XhhQ2N5muijo68lGzkHboLPeEm1qzU=,tag:ijh0egmsFpS63fPauXjeFg==,type:str]
    answer: ENC[AES256_GCM,data:yG3r,iv:v53YXib+AxNcSOMrQSg9lI3JNKZx8ob8gAcDeN/MRsY=,tag:9MQ/YJtCrzZ1JBIrQvCZ6w==,type:str]
sops:
    encrypted_regex: ^(data|stringData|spec|users)$
    key_groups:
        - age:
            - enc: |
                -----BEGIN AGE ENCRYPTED FILE-----
                YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBYRGFKcmt0TkQvS2NOMllr
                Y2d2N1VWVlFPVnVhb0RVR0JJVmVWNU45bVh3Cnc0dUYrZm9pME9aUERzNFkvVGxy
                WW54UEY1dW1ra3ltQ2ErUEtJZ1pVazAKLS0tIENYdWFIM1J5b25RWGVBS3JKL2p4
                QmdieUtkSW5hTGlYd0hQbHRlc0ZQOFkKDL9NY+ZU1nkVRzv36+zSeXCZBMWe11dj
                yVNeg2sjjPYq119ANL33/6+fRIVkTOx5o6QwN/peRTDo5lVIYhS3BPI=
                -----END AGE ENCRYPTED FILE-----
              recipient: age1ezqak424dr6432pk65sdm9f0cu4jhrs5tvzafj3rtf0afc8pkdvqkwl6sv
          hc_vault: []
        - age: []
          hc_vault: []
          pgp:
            - created_at: "2026-12-25T05:44:05Z"
              enc: |-
                -----BEGIN PGP MESSAGE-----

                hQEMA3ZW5Z0Y7T2nAQf9EOGCWdQAH3Xl18HE6IuwOt89iKgCCZIHvuhMTF9ow4id
                ydWrVSc4LDZOs4awXRK0mAkRXHGccmsyOSbAVkAIKC7DOK8AxSc9s0lZC85oTzDl
                Pg5Gc77FfQiR+e4q+lvety5A1mlRE+Jj3W2lIQ+RiHKt7vCNtZsXUiRVt0uM1MUl
                Dv9WXMz11yoak+6VmN0nmaIoA5rmqMLYsArAlNpDbyzaYeSQpaBeaTp+a7yBIkXS
                ghKAkrhA2NlWGvJpqqCffavCOIkH48sdu6fbaSq1E1TYYlcUmLDtI+dVZ44eGkH2
                g7yk11F7YsW6xqPSfGHL/LhAaY6fmvFqlaxCGbkW39JfAaDsI4JCfNATrB9Ln8uU
                4+x2hh48utZi/zsDih95geh9xfS5Iu9GCSpQqCcschfXGYSv/1j3mwjwX/MGrAjM
                q01WoM06Uc3dxXWPmBotQZFre+11oEnFqMpEzt0b91o=
                =d+k2
                -----END PGP MESSAGE-----
              fp: 7BB34B1692F5A892864F9301C5E213B229E26D8F
    lastmodified: "2026-12-25T05:44:05Z"
    mac: ENC[AES256_GCM,data:R1tDlL24UkLnpp4gMF22YKdXjAMpx8+3kMrbOZGG78lGnwaa4m/jYu61qTcvVglB6SpjDjnJy7g0dbZ4GM+/mVsj3I7zZqK9O6Cq3mJ8t2TfRVbac0guc6nVdrDd0tPyQBQeiGl9nWSnHaiFS46SaCoISTjl966Yd2MpZM/u4mU=,iv:23OF3FAFXTHgrH05Ft+7YUboJYUb4jK0WK23xRIdiOw=,tag:B8zf1q1Oamq37ouf5OOTaA==,type:str]
    shamir_threshold: 2
    version: 3.13.1
