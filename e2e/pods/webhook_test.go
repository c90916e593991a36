package pods

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const webhookToken = "only-for-this-test"

// sendWebhook sends a push for a repository that no GitSync follows. Like a git host, it makes a new connection each time.
func sendWebhook(url string) error {
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(`{"repository": {"clone_url": "https://git.invalid/other.git"}}`))
	if err != nil {
		return err
	}
	request.Header.Set("X-Gitlab-Event", "Push Hook")
	request.Header.Set("X-Gitlab-Token", webhookToken)
	request.Close = true
	response, err := (&http.Client{Timeout: 10 * time.Second}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the answer is %s", response.Status)
	}
	return nil
}

// floodWebhooks sends fifty a second until stop is called.
func floodWebhooks(ctx context.Context, url string) (stop func() (sent int, lost []error)) {
	ctx, cancel := context.WithCancel(ctx)
	done, sent, lost := make(chan struct{}), 0, []error(nil)
	go func() {
		defer close(done)
		for ticks := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-ticks {
			sent++
			if err := sendWebhook(url); err != nil {
				lost = append(lost, err)
			}
		}
	}()
	return func() (int, []error) {
		cancel()
		<-done
		return sent, lost
	}
}
