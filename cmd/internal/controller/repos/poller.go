// Package repos polls git for the controller. All who use one repository with
// the same credentials share one listing of its refs.
package repos

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
)

const (
	listTimeout  = 30 * time.Second
	fetchTimeout = 2 * time.Minute
	// failedMaxAge is how soon a repository that did not answer is asked again, however long the interval.
	failedMaxAge = 15 * time.Second
	// perHost bounds concurrent listings, so that a host that hangs holds up only its own.
	perHost = 8
	// Those who asked for a listing get a head start, which grows with the crowd that it also wakes.
	headStartEach    = 2 * time.Millisecond
	longestHeadStart = time.Second
)

var numbers = regexp.MustCompile(`\d{4,}`)

// Remote is a repository and the data of its Secret.
type Remote struct {
	URL         string
	Credentials map[string][]byte
}

func (r Remote) open() (*gitrepo.Repo, []string, error) {
	var options gitrepo.Options
	var warnings []string
	if r.Credentials != nil {
		var err error
		if options.Credentials, warnings, err = gitrepo.CredentialsFromSecret(r.Credentials); err != nil {
			return nil, nil, err
		}
	}
	options.Isolated = true
	repo, err := gitrepo.Open(r.URL, options)
	return repo, warnings, err
}

// Tree fetches the files of a commit.
func (r Remote) Tree(ctx context.Context, commit string) (fs.FS, error) {
	repo, _, err := r.open()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	return repo.Checkout(ctx, commit)
}

// Query asks what a ref points to, and subscribes to changes of the answer.
type Query struct {
	// Subscriber has one subscription, which each Query replaces.
	Subscriber string
	Remote     Remote
	Ref        string
	// MaxAge and ListedAfter say when the last listing calls for another.
	MaxAge      time.Duration
	ListedAfter time.Time
	// Wake is called when the answer has changed. It must not block.
	Wake func()
}

// Head is the answer of the last listing.
type Head struct {
	Commit string
	Err    error
	// Pending is set when there has been no listing, and Stale when it began before ListedAfter.
	Pending, Stale bool
	// Expires is when to ask again.
	Expires time.Time
}

// Poller lists repositories in the background, when it is asked about them.
type Poller struct {
	ctx context.Context

	mu           sync.Mutex
	listings     map[listingKey]*listing
	subscribedTo map[string]listingKey
	hosts        map[string]chan struct{}
}

type listingKey [sha256.Size]byte

type listing struct {
	remote      Remote
	subscribers map[string]*subscription
	running     bool
	// began is when the listing that gave refs or err began.
	began    time.Time
	refs     *gitrepo.Refs
	err      error
	resolved map[string]Head
}

type subscription struct {
	Query
	told Head
}

// NewPoller returns a Poller whose listings end with ctx.
func NewPoller(ctx context.Context) *Poller {
	return &Poller{ctx: ctx, listings: map[listingKey]*listing{}, subscribedTo: map[string]listingKey{}, hosts: map[string]chan struct{}{}}
}

// Head never waits for git.
func (p *Poller) Head(q Query) Head {
	now := time.Now()
	if plumbing.IsHash(q.Ref) {
		p.Leave(q.Subscriber)
		return Head{Commit: strings.ToLower(q.Ref), Expires: now.Add(q.MaxAge)}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.join(q)
	head := l.answer(q)
	l.subscribers[q.Subscriber] = &subscription{Query: q, told: head}
	if l.err != nil {
		q.MaxAge = min(q.MaxAge, failedMaxAge)
	}
	if head.Expires = l.began.Add(q.MaxAge); head.Stale || !now.Before(head.Expires) {
		head.Expires = now.Add(q.MaxAge)
		if !l.running {
			l.running = true
			go p.list(l, p.hostSlots(l.remote.URL))
		}
	}
	return head
}

// Leave ends a subscription.
func (p *Poller) Leave(subscriber string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.leave(subscriber)
}

func (p *Poller) join(q Query) *listing {
	key := listingKey(sha256.Sum256(fmt.Appendf(nil, "%q %q", q.Remote.URL, q.Remote.Credentials)))
	if p.subscribedTo[q.Subscriber] != key {
		p.leave(q.Subscriber)
		p.subscribedTo[q.Subscriber] = key
	}
	if p.listings[key] == nil {
		p.listings[key] = &listing{remote: q.Remote, subscribers: map[string]*subscription{}}
	}
	return p.listings[key]
}

func (p *Poller) leave(subscriber string) {
	key := p.subscribedTo[subscriber]
	delete(p.subscribedTo, subscriber)
	if l := p.listings[key]; l != nil {
		if delete(l.subscribers, subscriber); len(l.subscribers) == 0 {
			delete(p.listings, key)
		}
	}
}

func (p *Poller) hostSlots(url string) chan struct{} {
	host, _, _ := strings.Cut(Identity(url), "/")
	if p.hosts[host] == nil {
		p.hosts[host] = make(chan struct{}, perHost)
	}
	return p.hosts[host]
}

func (p *Poller) list(l *listing, slots chan struct{}) {
	slots <- struct{}{}
	began := time.Now()
	refs, err := p.listRefs(l.remote, l.began.IsZero())
	<-slots

	p.mu.Lock()
	// The same failure from another port must not rewrite every status.
	if err == nil || l.err == nil || numbers.ReplaceAllString(err.Error(), "") != numbers.ReplaceAllString(l.err.Error(), "") {
		l.err = err
	}
	l.running, l.began, l.refs, l.resolved = false, began, refs, map[string]Head{}
	var asked, others []func()
	for _, s := range l.subscribers {
		head := l.answer(s.Query)
		switch {
		case s.told.Stale:
			asked = append(asked, s.Wake)
		case head.Commit != s.told.Commit || (head.Err == nil) != (s.told.Err == nil):
			others = append(others, s.Wake)
		}
	}
	p.mu.Unlock()
	for _, wake := range asked {
		wake()
	}
	if len(asked) > 0 {
		time.Sleep(min(time.Duration(len(others))*headStartEach, longestHeadStart))
	}
	for _, wake := range others {
		wake()
	}
}

func (p *Poller) listRefs(remote Remote, first bool) (*gitrepo.Refs, error) {
	repo, warnings, err := remote.open()
	if err != nil {
		return nil, err
	}
	if first && len(warnings) > 0 {
		slog.Warn("part of a git Secret is not used", "url", repo.URL(), "warnings", warnings)
	}
	ctx, cancel := context.WithTimeout(p.ctx, listTimeout)
	defer cancel()
	return repo.List(ctx)
}

func (l *listing) answer(q Query) Head {
	if l.began.IsZero() {
		return Head{Pending: true, Stale: true}
	}
	head, known := l.resolved[q.Ref]
	if !known {
		if head.Err = l.err; l.err == nil {
			head.Commit, head.Err = l.refs.Resolve(q.Ref)
		}
		// Only a fetch can tell what an abbreviation stands for.
		if head.Err != nil && l.err == nil && gitrepo.MayAbbreviate(q.Ref) {
			head = Head{Commit: strings.ToLower(q.Ref)}
		}
		l.resolved[q.Ref] = head
	}
	head.Stale = l.began.Before(q.ListedAfter)
	return head
}
