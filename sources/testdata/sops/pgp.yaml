apiVersion: v1
kind: Secret
metadata:
    name: db
stringData:
    #ENC[AES256_GCM,data:3QMOlHUMedwNGQ==,iv:KG1Gh+Y45wj+pw6+EPwAlFIyiA/vYlQaVR4ZxwyD/QU=,tag:xI/zp0/h0pIbdaZcN3PT6Q==,type:comment]
    password: ENC[AES256_GCM,data:YayOZV8xiOaWk9gP0A==,iv:fKuRTP+SG9W94GudanBRwdXysoWk9HJa7fNTyOV7cNk=,tag:QVNnMdGRrq/JF1mG6oiG0A==,type:str]
    answer: ENC[AES256_GCM,data:o/go,iv:e6XYSxkMwV0ippF62712H5wuwwE+6e943zPhTrqODRI=,tag:aLEPjzoBWYaYTFVmN8I+zQ==,type:str]
sops:
    encrypted_regex: ^(data|stringData|spec|users)$
    lastmodified: "2026-12-25T05:44:05Z"
    mac: ENC[AES256_GCM,data:SpoPqKNbPryby0+BQJEpHL4ONtn0dNfuyd5a4NmgXyZG6HWK9YxKaIzEXoijXpgHGAMfyQ0/T4DwrkCpxyLMv2dDxgaT/vWpPf5oXQIcDdPjQJHTu5oDLn/ICgzH3wgC2h/X8ZChdzHSkWxaakmMgOzamHJyzYcrQ2ACRAmYpOY=,iv:bNG//mRt9Y3gVYJMMj4002Hw9eFnMG20pcgdcmCfo84=,tag:E3Qqrkmsb52t9o/OqgIyWw==,type:str]
    pgp:
        - created_at: "2026-12-25T05:44:05Z"
          enc: |-
            -----BEGIN PGP MESSAGE-----

            hQEMA3ZW5Z0Y7T2nAQf+JWcbNF4COnVrThvtNbrIXNr4UrgeVpKy6Ll3Wsmm3IGj
            Z9L/9CAp+Uy70Y/N0wfagyjKF+xQpp09xeH+D7XvGk0XrTy1Fc/F6/qdKDftM487
            jGL+iDbXhuDf95bC1ZrALsHwfq/89Y6fE2qTEDKIRJ7O6tAbqNx6XLdf7fGNv86X
            XImC17s016rwX0NGC9UptDWkUpzeJnzxKpBuThVtBX90jHbL/uh4cIl5k9n14QvL
            581BsjoYxgLWfgJhrvKSrZ4TFo1CL1LGyo1ej73DM4hFQZv9p3x4v2vzGUqXDK+e
            OuGMrlhW01+UhdX4s4lZQNEcEtaUX95kFSYyF0D9VdJcAVjmx0nu7mnxYLlK8J2q
            fdi+dTHbCNTxKuS7hQL/c6w3rhYKH+U7SQLmhYOkMUsefy5sismM/g1SN0xOAUVl
            Emt8LBYzPPhNplpOCKs1PtDmPiYvB4/m92XL69A=
            =K50h
            -----END PGP MESSAGE-----
          fp: 7BB34B1692F5A892864F9301C5E213B229E26D8F
    version: 3.13.1
