apiVersion: user.openshift.io/v1
kind: Group
metadata:
    name: admins
    annotations:
        kustomize.config.k8s.io/behavior: replace
users:
    - ENC[AES256_GCM,data:k/052lZmIyNo/Rw=,iv:mp00Rbp+UZ9404qJxCMESvt7+bCr/RfkjFYzlMU910s=,tag:8mSKnwV0TnXTXJ+JO+IeGg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBUTDkvQU9SWHhVQlBWVjgz
            MUNOZDRCQ3hXUzNWbUN6UHFTaDZ5NnBGbUhvCk5Db2xqMlA2QWdKZUU5bStQMmor
            cmcyd1czVDhTYldTZENkaFRocXpNSTgKLS0tIGxob3o0UTlmbkhNWVR1OXg3T0Zq
            OUVpSzB5WEpjdVl4Z0pXWHk0NUUvYk0KhMGkREuaVJnOjTupmWVVbfCLov6/WSxc
            QH4EGh82HY0SRH/oAKo+P8RLx1E1k/lbzUFJ3QVB2gp1uSzHcf5iOA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1ezqak424dr6432pk65sdm9f0cu4jhrs5tvzafj3rtf0afc8pkdvqkwl6sv
    encrypted_regex: ^(data|stringData|spec|users)$
    lastmodified: "2026-12-25T05:44:05Z"
    mac: ENC[AES256_GCM,data:RACzbfCa6isGnP4RY7g64ehx5DUaDP76/AHFZV4I4E2NnTitxIFy1ZesgBK+9tOYOv4pJUx6YGsfDw3z6znrGwnam8asUs0kWmr2fJVj4IsWqCs/YEE1vAubp7GtDlL5IpEO/6hezRgEHXVKEjim3rkZ3iwi+KZuc9wnoJeOaYE=,iv:A1mn5TYBeYPy0LkirmfTiZ6wA2snpd+vkpTBqmqnDp0=,tag:FUd43AiUr+Qs62l3Q+cDhA==,type:str]
    version: 3.13.1
