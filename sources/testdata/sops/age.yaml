apiVersion: v1
kind: Secret
metadata:
    name: db
stringData:
    #ENC[AES256_GCM,data:QuZxxS726CRbTA==,iv:cawb52eSdLnQy5K4QXVtg3duBFbSu/qGXMdWIVqQiNY=,tag:o6lMHyFg2R1zKyb57sH/Pg==,type:comment]
    password: ENC[AES256_GCM,data:WhL9dPc1jnWnX2te/Q==,iv:OtbstZmtq1OLsmJ+aC0Dufcxk+oeRXOcZwz1t7dnF48=,tag:wG/+Qx2rNmX86s3earkx9g==,type:str]
    answer: ENC[AES256_GCM,data:UEqT,iv:31JiTObtTbROGXebLCjsAmtptF5Vw/33kXs/DQnj0Gw=,tag:uWFZilJwBRaLWBJrWxbsRQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAxWTc1cVZYWGVmK2NVV0VO
            Z0owSXdwb0thTU9WOENFUFNrakRtM2ZOMkdjClZYLzRhQXE5SlB2L3EvaWRqeGI1
            UllRdExXbzhTK2xQUitMS1QxTndpbnMKLS0tIEFDNldnRDkrT216VVlTNDVseGdn
            QS9hTmpxb29xdzRldDNTV2FacXVGUlUKbtmUltJPXkNJ4tn6aiDkUzoy2nQV3s1P
            GRBUCqdjiNeFGfQj7xF1KL8Raqy3IPhheCTQoWbWelfEGLGjbDyrvw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1ezqak424dr6432pk65sdm9f0cu4jhrs5tvzafj3rtf0afc8pkdvqkwl6sv
    encrypted_regex: ^(data|stringData|spec|users)$
    lastmodified: "2026-12-25T05:44:05Z"
    mac: ENC[AES256_GCM,data:WPVh8H0gJZWF+SJv0lTBv139VkS1npgPZrI4MpV9AlMv/D1qp6io7kuID1lK5jYy/ZSpVRhIRBbXEYPPNEdFcsMaB0Mf1kA3JoBbr/wRepB9O36Kwx5ecPRWtNirLvRAMALaWxcqxkv9QblUT65YUK95YDdG5orJ2hWOF0V2X1E=,iv:AOnYxbtjmYf1cHR05zaeNg+6A1CRG14u1METC1aQdmU=,tag:QeQ4Yb8D8XezpyjP2x6d+g==,type:str]
    version: 3.13.1
