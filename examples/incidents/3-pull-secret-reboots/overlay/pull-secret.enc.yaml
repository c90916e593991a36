apiVersion: v1
kind: Secret
metadata:
    name: pull-secret
    namespace: openshift-config
type: kubernetes.io/dockerconfigjson
stringData:
    .dockerconfigjson: ENC[AES256_GCM,data:f0IUO2mGNqpUbWxNUt5ibX+pSFAmzHDC4nEJHs4WaRKdDrFQn0uF2I5xBCwm16TefX9XahvgbJefW7Lqtys=,iv:iJAnxvc9FpTRwtjgGNToQDbuC0Ua4DkEAebZRbnNjIw=,tag:sffA9XJu+qxNm5XECHU/uw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBqTVlpc2t3R0MzTndnRkJN
            U3lvUnBmdU9ZTUJzaWExR0cxa0NkelBhbmpBCkN5TWNiMzlyNDhrMi9GK2gxOUlX
            anlCVEdSa2xrZ1ArY1lMV3p3ZmpsenMKLS0tIEIxa3pxRkVQVEJSRGJOTXZEaU5H
            QmoyNHd3WlZxRmtYN0ZJQjZYM09NaGcKgWK2ZIERrGyEmoOK69cZCk3XWfRDYPcu
            LoYNkAaismbRJI/aLgxn1fp4ID/RwEi9YftzPwoB8+7RZyDkV3dKAw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1ezqak424dr6432pk65sdm9f0cu4jhrs5tvzafj3rtf0afc8pkdvqkwl6sv
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T05:50:53Z"
    mac: ENC[AES256_GCM,data:/KCmeMHg+1dlXf1tvBWVBoR98biWA7I/a4KZU1z2ySjK4WlkWOBDubgK4ssgc/5ycAl9vjGw4wt2VOGxPHvvniXvWbjmtdsqrnSv2wc377ADw2QeLgBZdbH7fr77pV2xxRZIwJpWXRcerAGFOjgciwaeynjdYedhIpoQGZe3/Xg=,iv:9pXNxz/iQft+c7OcfVqgb/fKPbS6CbzSuBiYVDDqhVs=,tag:82pMM9+Vabqjhz3eM3PNMA==,type:str]
    version: 3.13.1
