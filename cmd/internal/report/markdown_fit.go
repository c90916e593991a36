package report

import (
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/english"
)

// priority orders the parts of a comment by how much a reviewer needs them.
type priority int

const (
	essential priority = iota
	important
	useful
	optional
)

// block is a part of a comment that is kept or left out whole.
type block struct {
	// headings come before the first block kept under them, outermost first.
	headings [2]string
	priority priority
	// noun is what the block is called if it is left out.
	noun string
	text string
	// expand, if set, gives a text with the diff in it, to use where there is room.
	expand func() string

	kept bool
}

// comment fits blocks into a number of bytes.
type comment struct {
	blocks []block
	room   int
	// counted has the headings whose length has been taken from room.
	counted map[[2]string]bool
}

// fit returns as much of blocks as fits in room, in their order, and what was left out.
func fit(blocks []block, room int) (text string, leftOut []string) {
	c := &comment{blocks: blocks, room: room, counted: map[[2]string]bool{}}
	// At first each priority gets only half of the remaining room, so that many blocks of one priority cannot push
	// out all the others.
	for p := essential; p <= optional; p++ {
		c.keep(p, c.room/2)
	}
	c.keep(essential, 0)
	c.keep(important, 0)
	for p := essential; p <= optional; p++ {
		c.expand(p)
	}
	c.keep(useful, 0)
	c.keep(optional, 0)
	return c.text(), c.leftOut()
}

// keep includes the blocks of one priority that fit while leaving reserve bytes free.
func (c *comment) keep(p priority, reserve int) {
	for i := range c.blocks {
		b := &c.blocks[i]
		if b.kept || b.priority != p {
			continue
		}
		cost := len(b.text)
		if !c.counted[b.headings] {
			cost += len(b.headings[0]) + len(b.headings[1])
		}
		if c.room-cost >= reserve {
			b.kept, c.counted[b.headings] = true, true
			c.room -= cost
		}
	}
}

func (c *comment) expand(p priority) {
	for i := range c.blocks {
		b := &c.blocks[i]
		if !b.kept || b.priority != p || b.expand == nil {
			continue
		}
		if long := b.expand(); len(long)-len(b.text) <= c.room {
			c.room -= len(long) - len(b.text)
			b.text, b.expand = long, nil
		}
	}
}

func (c *comment) text() string {
	var out strings.Builder
	var last [2]string
	for _, b := range c.blocks {
		if !b.kept {
			continue
		}
		if b.headings[0] != last[0] {
			out.WriteString(b.headings[0])
		}
		if b.headings != last {
			out.WriteString(b.headings[1])
		}
		last = b.headings
		out.WriteString(b.text)
	}
	return out.String()
}

func (c *comment) leftOut() []string {
	counts := map[string]int{}
	var nouns []string
	for _, b := range c.blocks {
		noun := b.noun
		if b.kept && b.expand == nil {
			continue
		} else if b.kept {
			noun = "diff"
		}
		if counts[noun]++; !slices.Contains(nouns, noun) {
			nouns = append(nouns, noun)
		}
	}
	for i, noun := range nouns {
		nouns[i] = english.Count(counts[noun], noun)
	}
	return nouns
}
