package report

import (
	"bufio"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// browser drives headless Chromium over the DevTools protocol, on a pair of pipes.
type browser struct {
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
	// events are those seen since the page was opened.
	events []devtoolsMessage
}

type devtoolsMessage struct {
	ID     int
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  json.RawMessage
}

type params map[string]any

func startBrowser(t *testing.T) *browser {
	t.Helper()
	var program string
	for _, name := range []string{"google-chrome", "chromium-browser", "chromium"} {
		if path, err := exec.LookPath(name); err == nil {
			program = path
		}
	}
	if program == "" {
		t.Skip("no chromium, chromium-browser or google-chrome on PATH")
	}
	// Chromium's children may still write to the profile as they exit, which t.TempDir would call a failure.
	profile, err := os.MkdirTemp("", "chromium")
	check(t, err)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--user-data-dir=" + profile,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium will not start as root without it
	}
	theirIn, commands, err := os.Pipe()
	check(t, err)
	replies, theirOut, err := os.Pipe()
	check(t, err)
	cmd := exec.Command(program, args...)
	cmd.ExtraFiles = []*os.File{theirIn, theirOut}
	check(t, cmd.Start())
	theirIn.Close()
	theirOut.Close()
	t.Cleanup(func() {
		commands.Close() // which makes Chromium exit
		timer := time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait()
		timer.Stop()
		replies.Close()
		os.RemoveAll(profile)
	})
	check(t, replies.SetReadDeadline(time.Now().Add(5*time.Minute)))

	b := &browser{commands: commands, replies: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	b.call(t, "Target.createTarget", params{"url": "about:blank"}, &tab)
	b.call(t, "Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Network", "Runtime", "Log"} {
		b.call(t, domain+".enable", params{}, nil)
	}
	return b
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *browser) call(t *testing.T, method string, p params, result any) {
	t.Helper()
	b.lastID++
	command := params{"id": b.lastID, "method": method, "params": p}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	encoded, err := json.Marshal(command)
	check(t, err)
	_, err = b.commands.Write(append(encoded, 0))
	check(t, err)
	reply := b.next(t)
	for reply.ID != b.lastID {
		reply = b.next(t)
	}
	if reply.Error != nil {
		t.Fatalf("%s: %s", method, reply.Error)
	}
	if result != nil {
		check(t, json.Unmarshal(reply.Result, result))
	}
}

func (b *browser) next(t *testing.T) devtoolsMessage {
	t.Helper()
	raw, err := b.replies.ReadBytes(0)
	check(t, err)
	var message devtoolsMessage
	check(t, json.Unmarshal(raw[:len(raw)-1], &message))
	if message.Method != "" {
		b.events = append(b.events, message)
	}
	return message
}

// open shows a page from a file, as its reader will, and waits until it has loaded.
func (b *browser) open(t *testing.T, html string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plan.html")
	check(t, os.WriteFile(path, []byte(html), 0o600))
	b.events = nil
	b.call(t, "Page.navigate", params{"url": (&url.URL{Scheme: "file", Path: path}).String()}, nil)
	b.eval(t, `new Promise(done => document.readyState == "complete" ? done() : addEventListener("load", () => done()))`)
}

// eval returns the value of a JavaScript expression, as JSON.
func (b *browser) eval(t *testing.T, expression string) string {
	t.Helper()
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	b.call(t, "Runtime.evaluate", params{"expression": expression, "returnByValue": true, "awaitPromise": true}, &reply)
	if reply.ExceptionDetails != nil {
		t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return string(reply.Result.Value)
}

func (b *browser) expect(t *testing.T, expression, want string) {
	t.Helper()
	if got := b.eval(t, expression); got != want {
		t.Errorf("%s\n got %s\nwant %s", expression, got, want)
	}
}

// expectQuiet fails if the page asked for anything but itself, or logged a complaint.
func (b *browser) expectQuiet(t *testing.T) {
	t.Helper()
	for _, event := range b.events {
		isFetch := event.Method == "Network.requestWillBeSent" && !strings.Contains(string(event.Params), `"type":"Document"`)
		if isFetch || event.Method == "Log.entryAdded" || event.Method == "Runtime.exceptionThrown" {
			t.Errorf("%s: %s", event.Method, event.Params)
		}
	}
}

func (b *browser) emulate(t *testing.T, width int, scheme string) {
	t.Helper()
	b.call(t, "Emulation.setDeviceMetricsOverride", params{"width": width, "height": 1400, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call(t, "Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// screenshot saves a picture if GITOPSCTL_SCREENSHOTS names a folder.
func (b *browser) screenshot(t *testing.T, name string) {
	t.Helper()
	if dir := os.Getenv("GITOPSCTL_SCREENSHOTS"); dir != "" {
		var picture struct{ Data []byte }
		b.call(t, "Page.captureScreenshot", params{}, &picture)
		check(t, os.WriteFile(filepath.Join(dir, name+".png"), picture.Data, 0o600))
	}
}
