package trace

import (
	"encoding/binary"
	"slices"

	"golang.org/x/exp/trace"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// maxSpawnFrames bounds the ancestry that is kept for a goroutine, since goroutines may start each other for ever.
const maxSpawnFrames = 96

// stackID numbers the distinct stacks of a trace. Zero is no stack.
type stackID int32

// stackInfo is a stack, and what is asked of it at every event.
type stackInfo struct {
	frames    evidence.Stack
	root      string
	rootFinal bool
	// channel is the kind of call that a wait at this stack is for, or noChannel.
	channel channel
	// idle caches golang.Server.Idle, by server.
	idle map[*golang.Server]bool
}

type stackTable struct {
	stacks   []*stackInfo
	byPCs    map[string]stackID
	byHandle map[trace.Stack]stackID // handles last one generation of the trace
	joined   map[[2]stackID]stackID
}

func newStackTable() stackTable {
	return stackTable{
		stacks:   []*stackInfo{{}},
		byPCs:    map[string]stackID{},
		byHandle: map[trace.Stack]stackID{},
		joined:   map[[2]stackID]stackID{},
	}
}

func (t *stackTable) frames(id stackID) evidence.Stack { return t.stacks[id].frames }

func (t *stackTable) intern(handle trace.Stack) stackID {
	if handle == trace.NoStack {
		return 0
	}
	if id, known := t.byHandle[handle]; known {
		return id
	}
	var pcs []byte
	var frames evidence.Stack
	for frame := range handle.Frames() {
		pcs = binary.AppendUvarint(pcs, frame.PC)
		pcs = binary.AppendUvarint(pcs, frame.Line)
		frames = append(frames, evidence.Frame{Func: frame.Func, File: frame.File, Line: int(frame.Line)})
	}
	id, known := t.byPCs[string(pcs)]
	if !known && len(frames) > 0 {
		id = t.add(golang.WithoutHook(frames))
		t.byPCs[string(pcs)] = id
	}
	t.byHandle[handle] = id
	return id
}

func (t *stackTable) add(frames evidence.Stack) stackID {
	info := &stackInfo{frames: frames, channel: channelOfStack(frames)}
	info.root, info.rootFinal = golang.RootOf(frames)
	t.stacks = append(t.stacks, info)
	return stackID(len(t.stacks) - 1)
}

// join returns the stack that has the frames of inner and then those of outer.
func (t *stackTable) join(inner, outer stackID) stackID {
	if outer == 0 || len(t.frames(inner))+len(t.frames(outer)) > maxSpawnFrames {
		return inner
	}
	key := [2]stackID{inner, outer}
	if t.joined[key] == 0 {
		t.joined[key] = t.add(slices.Concat(t.frames(inner), t.frames(outer)))
	}
	return t.joined[key]
}

func (s *stackInfo) isIdle(server *golang.Server) bool {
	idle, known := s.idle[server]
	if !known {
		if s.idle == nil {
			s.idle = map[*golang.Server]bool{}
		}
		idle = server.Idle(s.frames)
		s.idle[server] = idle
	}
	return idle
}
