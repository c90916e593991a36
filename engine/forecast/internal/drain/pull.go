package drain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

type image struct {
	name string
	// alwaysPulled images are not taken from a node's cache.
	alwaysPulled bool
}

func newImage(c container) image {
	if c.ImagePullPolicy != "" {
		return image{c.Image, c.ImagePullPolicy == corev1.PullAlways}
	}
	last := c.Image[strings.LastIndex(c.Image, "/")+1:]
	return image{c.Image, strings.HasSuffix(last, ":latest") || !strings.Contains(last, ":")}
}

const dockerHub = "docker.io"

func registryOf(image string) string {
	host, _, hasPath := strings.Cut(image, "/")
	if !hasPath || !strings.ContainsAny(host, ".:") && host != "localhost" {
		return dockerHub
	}
	return host
}

// covers reports whether a key of a pull secret, such as quay.io/team or *.example.com, applies to an image.
func covers(key, image string) bool {
	key = strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://")
	key = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(key, "/"), "/v1"), "/v2")
	host, path, _ := strings.Cut(key, "/")
	registry := registryOf(image)
	domain, isWildcard := strings.CutPrefix(host, "*")
	sameHost := host == registry || isWildcard && strings.HasSuffix(registry, domain) || host == "index.docker.io" && registry == dockerHub
	return sameHost && strings.HasPrefix(strings.TrimPrefix(image, registry+"/"), path)
}

var (
	refusedCredential = regexp.MustCompile(`(?i)unauthorized|authentication required|invalid username|\b40[13] `)
	otherPullFault    = regexp.MustCompile(`(?i)not found|manifest unknown|does not exist|no such host|timeout|connection refused|toomanyrequests|x509`)
)

// pulls knows which images will not pull.
type pulls struct {
	credential *Credential
	// deadRegistries refuse the nodes' present credential, and badImages fail
	// for another reason. Each has a pod that shows it.
	deadRegistries, badImages map[string]plan.Ref
}

func newPulls(credential *Credential) pulls {
	return pulls{credential: credential, deadRegistries: map[string]plan.Ref{}, badImages: map[string]plan.Ref{}}
}

// observe takes a failing pull as evidence. A pod in back-off often gives no
// cause, so while the credential is being changed, that is taken to be the cause.
func (k pulls) observe(p *podInfo, image, message string) {
	blamesCredential := k.credential != nil || refusedCredential.MatchString(message)
	evidence, key := k.badImages, image
	if blamesCredential && !otherPullFault.MatchString(message) && !p.shape.ownCredential {
		evidence, key = k.deadRegistries, registryOf(image)
	}
	if first, seen := evidence[key]; !seen || p.ref.Compare(first) < 0 {
		evidence[key] = p.ref
	}
}

func (k pulls) assumedDead(image string) bool {
	c := k.credential
	return c != nil && c.AssumeRevoked &&
		(c.Registries == nil || slices.ContainsFunc(c.Registries, func(key string) bool { return covers(key, image) }))
}

// pullFault is an image that a node cannot pull.
type pullFault struct {
	image string
	// credential is set when the node's credential is the cause.
	credential bool
	// witness is a pod that fails so now; zero if the failure is only assumed.
	witness plan.Ref
}

// pullFault returns nil if the pod's images can be had on a node.
func (w *world) pullFault(s *shape, n *node) *pullFault {
	for _, img := range s.images {
		if !img.alwaysPulled && n.images[img.name] {
			continue
		}
		if witness, bad := w.pulls.badImages[img.name]; bad {
			return &pullFault{image: img.name, witness: witness}
		}
		if s.ownCredential || n.newCredential || w.remedy.credentialWorks {
			continue
		}
		if witness, dead := w.pulls.deadRegistries[registryOf(img.name)]; dead || w.started && w.pulls.assumedDead(img.name) {
			return &pullFault{image: img.name, credential: true, witness: witness}
		}
	}
	return nil
}

// why is the root cause, as the last link of a chain.
func (f *pullFault) why() string {
	switch {
	case !f.credential:
		return fmt.Sprintf("image %s cannot be pulled, as %s shows", f.image, f.witness)
	case f.witness == plan.Ref{}:
		return fmt.Sprintf("images cannot be pulled from %s with the old credential, assumed revoked", registryOf(f.image))
	}
	return fmt.Sprintf("images cannot be pulled from %s with the old credential, as %s shows", registryOf(f.image), f.witness)
}
