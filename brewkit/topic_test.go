package brewkit_test

import (
	"slices"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/brewkit"
	"github.com/brew/brew/inbox"
	"github.com/brew/brew/internal/testkit"
)

func TestTopicFollowsEachSubscribersPolicy(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		var topic brewkit.Topic[int]
		topic.Publish(0)
		roomy := topic.Subscribe(f, 8, inbox.DropNewest)
		first := topic.Subscribe(f, 1, inbox.DropNewest)
		last := topic.Subscribe(f, 1, inbox.DropOldest)
		aborted := topic.Subscribe(f, 1, inbox.DropNewest)
		aborted.OnDrop(func(int) {})
		aborted.Abort()
		for v := range 3 {
			topic.Publish(v + 1)
		}
		topic.Close()
		topic.Close()
		late := topic.Subscribe(f, 1, inbox.DropNewest)
		topic.Publish(4)

		testkit.EqualSlices(t, slices.Collect(roomy.All(f)), []int{1, 2, 3})
		testkit.EqualSlices(t, slices.Collect(first.All(f)), []int{1})
		testkit.EqualSlices(t, slices.Collect(last.All(f)), []int{3})
		testkit.EqualSlices(t, slices.Collect(aborted.All(f)), nil)
		testkit.EqualSlices(t, slices.Collect(late.All(f)), nil)
		testkit.Equal(t, last.Dropped(), 2)
	})
}

func TestSubscriptionsEndWithTheirScopesInAnyOrder(t *testing.T) {
	testkit.Run(t, func(t *testing.T, f *brew.Fiber) {
		topic := brewkit.NewTopic[int]()
		order := []int{2, 0, 4, 3, 1}
		inboxes := make([]*inbox.Inbox[int], len(order))
		children := make([]*brew.Child[struct{}], len(order))
		for i := range order {
			children[i] = f.Go(func(f *brew.Fiber) error {
				inboxes[i] = topic.Subscribe(f, 8, inbox.DropNewest)
				return testkit.Forever(f)
			})
		}
		for n, i := range order {
			testkit.Settle(f)
			topic.Publish(i)
			children[i].Cancel()
			testkit.EqualSlices(t, slices.Collect(inboxes[i].All(f)), order[:n+1])
		}
	})
}

// In real time, so that the publishers do run in parallel.
func TestTopicGivesEverySubscriberTheSameOrder(t *testing.T) {
	const each = 2000
	testkit.NoError(t, brew.Run(t.Context(), func(f *brew.Fiber) error {
		var topic brewkit.Topic[int]
		a, b := topic.Subscribe(f, 4*each, inbox.DropNewest), topic.Subscribe(f, 4*each, inbox.DropNewest)
		_, err := brew.Map(f, 4, []int{0, 1, 2, 3}, func(_ *brew.Fiber, publisher int) (int, error) {
			for i := range each {
				topic.Publish(publisher*each + i)
			}
			return 0, nil
		}, brew.Thread())
		topic.Close()
		got := slices.Collect(a.All(f))
		testkit.Equal(t, len(got), 4*each)
		testkit.Equal(t, slices.Equal(got, slices.Collect(b.All(f))), true)
		return err
	}))
}

func TestTopicExplored(t *testing.T) {
	explore(t, func(f *brew.Fiber) error {
		var topic brewkit.Topic[int]
		for i, placed := range []brew.ChildOption{{}, brew.Thread(), brew.Thread()} {
			f.Go(func(f *brew.Fiber) error {
				var items *inbox.Inbox[int]
				f.Defer(func() { must(f, !items.Post(0), "the inbox has outlived its scope") })
				items = topic.Subscribe(f, 4, inbox.DropNewest)
				last := 0
				for v := range items.All(f) {
					must(f, last == 0 || v == last+1, "%d came after %d", v, last)
					if last = v; v == i+1 {
						return nil
					}
				}
				must(f, last == 0 || last == 4, "the items ended at %d", last)
				return nil
			}, placed)
		}
		for v := range 4 {
			f.Yield()
			topic.Publish(v + 1)
		}
		topic.Close()
		return nil
	})
}
