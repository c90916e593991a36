// Package pki issues throwaway certificates for servers and clients on loopback.
// It panics on failure, which only a broken source of randomness can cause.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// Pair is a certificate and its key, in PEM.
type Pair struct{ Cert, Key []byte }

// TLS returns the pair as crypto/tls takes it.
func (p Pair) TLS() tls.Certificate { return must(tls.X509KeyPair(p.Cert, p.Key)) }

// CA is a certificate authority.
type CA struct {
	// Cert is what clients trust, in PEM.
	Cert   []byte
	parsed *x509.Certificate
	key    *ecdsa.PrivateKey
}

// NewCA returns a new authority.
func NewCA(name string) *CA {
	key, template := newKey(), newTemplate(name)
	template.IsCA, template.BasicConstraintsValid = true, true
	template.KeyUsage |= x509.KeyUsageCertSign
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return &CA{Cert: encode("CERTIFICATE", der), parsed: must(x509.ParseCertificate(der)), key: key}
}

// Issue returns a certificate for a client of that name, or a server at those DNS names and addresses.
func (ca *CA) Issue(name string, hosts ...string) Pair {
	key, template := newKey(), newTemplate(name)
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, ca.parsed, key.Public(), ca.key))
	return Pair{Cert: encode("CERTIFICATE", der), Key: encode("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(key)))}
}

// Pool returns a pool that trusts only this authority.
func (ca *CA) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.parsed)
	return pool
}

func newTemplate(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Now().Add(-time.Hour),
		NotAfter:  time.Now().AddDate(1, 0, 0),
		KeyUsage:  x509.KeyUsageDigitalSignature,
	}
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
