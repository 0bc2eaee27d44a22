package main

func Example() {
	main()
	// Output:
	// rinsed the pot of tea
	// rinsed the pot of coffee
	// rinsed the pot of beer
	// map[coffee:1 tea:1] context deadline exceeded
}
