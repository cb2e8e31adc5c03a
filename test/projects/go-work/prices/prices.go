package prices

const Lowest = 1
