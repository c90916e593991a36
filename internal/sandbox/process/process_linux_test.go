package process_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/process"
)

func TestChildDiesWithAKilledParent(t *testing.T) {
	if os.Getenv("BE_THE_PARENT") != "" {
		cmd := exec.Command("sleep", "600")
		cmd.Stdout = os.Stdout
		child, err := process.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println("started")
		child.Wait()
		return
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	cmd := exec.Command(os.Args[0], "-test.run="+t.Name())
	cmd.Env, cmd.Stdout = append(os.Environ(), "BE_THE_PARENT=1"), writer
	parent, err := process.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	writer.Close()
	if line, err := bufio.NewReader(reader).ReadString('\n'); line != "started\n" {
		t.Fatal(line, err)
	}
	parent.Kill()
	// The pipe stays open for as long as the child lives.
	if err := reader.SetReadDeadline(time.Now().Add(2 * time.Minute)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("the child lives on: %v", err)
	}
}
