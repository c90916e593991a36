apiVersion: ENC[AES256_GCM,data:bBk=,iv:5/CSNgGptsBHcQQyKutUXkAtO2ZjUFH00mEKVIFS5fo=,tag:l/YqIHzd5oduEyt6bI7hQw==,type:str]
kind: ENC[AES256_GCM,data:iCB0fr4C,iv:d2IMhKjrhDhm/vGj2HcLX2TVUz3U6wsPpTGb2zGcXqE=,tag:bDmCBhLqzD2xzX6JE2KF+A==,type:str]
metadata:
    name: ENC[AES256_GCM,data:1xs=,iv:ArGMxGts36RfSyp48e3O79RV3QXUWjxvTfs83exZpaU=,tag:F45Owzp4imCxisXSeOGuDA==,type:str]
stringData:
    #ENC[AES256_GCM,data:fnh4/ADus0/kNA==,iv:90dyqh1gGuVxRO9cii7bVsB/1tRVOv3ZXtrqmjoSrsI=,tag:OjHz+drQIPDsEGv2yAkT0w==,type:comment]
    password: ENC[AES256_GCM,data:2fbhTnf3Xwf0x0c51w==,iv:gj5pvb3AteflTzFlMU1YfusznnjLIPsMlukFHJeAdxA=,tag:xLzwEkVREep7UfHHPgpiWQ==,type:str]
    answer: ENC[AES256_GCM,data:P70P,iv:KMMb3pnUemsDqDofINNCGiL3kTn44+W4pEGPYqCCrM4=,tag:PIjCaH6VJvJ+bhJwatTNuw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAzck54WkhMa2o2MTZXRllH
            YUZqcW5XZERWU3pXOWJ6emhUNnVNcW9xMFgwCndmNisyRHE1bDB3cTlUamlRZ2E4
            Wm52WWM5MUVGYW1LdVhpdTRrR0VkUTQKLS0tIDNieFhuUzJ4cktGUWwzQm1yck9Q
            K0ZyVVZROTcwVGZLdHVLYkVLOFJENmcK4aj41FDKh2EICbe56Q1bN3h5OkewVt76
            BduP74jD6spy1uHgsutpb/GCCT3gZAH1HDtswzBkTqoKTYmrb9lHzw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1ezqak424dr6432pk65sdm9f0cu4jhrs5tvzafj3rtf0afc8pkdvqkwl6sv
    lastmodified: "2026-12-25T05:44:05Z"
    mac: ENC[AES256_GCM,data:G3iGq8b/XlnMx56jHWwJcBZ636YBteuupqdDX757TL4g4v2/oMkKCvMxNqBh0XwgiQLt7WBDlgRIiAmjQGsyRjWyBjjWmTu5YsE36bTjsaW6CdN9dpy04nflPyr1JL5Ix/IqBptdcvlpWVWOC8mySEQh8Ju6ZcNg8qnwCuSxInY=,iv:MLLdWw/KzsuGWcATNkiGknUhzYmZiJhN0CVaUSZKyto=,tag:0CeDwkIBk7yYI8SiL99U+g==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
