package main

import (
	"encoding/pem"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const certificatesNotice = `/etc/ssl/certs/ca-certificates.crt holds the root certificates of Mozilla's NSS trust store,
as published in golang.org/x/crypto/x509roots/fallback. NSS is under the Mozilla Public License 2.0.
`

// imageContents is the whole file system of the Dockerfile's image.
func (r *release) imageContents(binary, notices []byte) tree {
	// Open to all, since a cluster or `docker run --user` may choose any user.
	writable := file{mode: 0o1777}
	return tree{
		"usr/bin/loadcell":                        executable(binary),
		"usr/share/doc/loadcell/copyright":        regular(r.copyright(notices)),
		"usr/share/doc/ca-certificates/copyright": regular([]byte(certificatesNotice)),
		"etc/ssl/certs/ca-certificates.crt":       regular(rootCertificates()),
		"tmp/":                                    writable,
		"work/":                                   writable,
	}
}

// rootCertificates returns the roots pinned in go.mod. The build machine's own
// would differ from one machine to the next, and may include private ones.
func rootCertificates() (certificates []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil { // PEM cannot say that a root is trusted only in part
			certificates = append(certificates, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return certificates
}
