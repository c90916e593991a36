package renderpool

import (
	"strings"
	"sync"
)

// libraryLog collects a worker's output to package log, for the parent to log
// in turn. Helm and Kustomize give some of their warnings that way.
type libraryLog struct {
	mu       sync.Mutex
	messages []string
}

// Write takes one message. Helm ends a warning about a value with that value in
// brackets. The value may be secret, so it is cut off.
func (l *libraryLog) Write(text []byte) (int, error) {
	message, _, _ := strings.Cut(strings.TrimSpace(string(text)), " (")
	l.mu.Lock()
	defer l.mu.Unlock()
	l.messages = append(l.messages, message)
	return len(text), nil
}

// take returns the messages since the last call.
func (l *libraryLog) take() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	messages := l.messages
	l.messages = nil
	return messages
}
