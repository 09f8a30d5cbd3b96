# RFGA on the paper's own stack, for search_speed.py.
# Arguments: a CSV file (features, label, validation flag), population, generations, seed.
# Prints CPU seconds, the number of forests scored and the best validation accuracy.
suppressMessages({library(GA); library(randomForest)})
given <- commandArgs(TRUE)
table <- read.csv(given[1])
size <- as.integer(given[2])
p <- ncol(table) - 2
X <- as.matrix(table[, 1:p])
y <- table$label
held_out <- table$validation == 1
n_classes <- max(y) + 1

fit <- function(genes, rows) {
  subclass <- 100 * y[rows]
  for (class in 1:n_classes) {
    own <- y[rows] == class - 1
    points <- X[rows, ][own, ]
    k <- min(genes[class], nrow(unique(points)) - 1)
    subclass[own] <- subclass[own] + kmeans(points, k, iter.max = 50)$cluster
  }
  randomForest(X[rows, ], factor(subclass), mtry = genes[n_classes + 1], ntree = genes[n_classes + 2])
}

evaluations <- 0
fitness <- function(genes) {
  evaluations <<- evaluations + 1
  subclass <- predict(fit(round(genes), !held_out), X[held_out, ])
  mean(as.integer(as.character(subclass)) %/% 100 == y[held_out])
}

spent <- system.time({
  search <- ga(
    "real-valued", fitness,
    lower = c(rep(1, n_classes), ceiling(0.2 * p), 100),
    upper = c(rep(10, n_classes), ceiling(0.8 * p), 1000),
    popSize = size, maxiter = as.integer(given[3]), seed = as.integer(given[4]),
    pcrossover = 0.8, pmutation = 0.1, elitism = max(1, round(0.05 * size)),
    maxFitness = 1, monitor = FALSE
  )
  fit(round(search@solution[1, ]), rep(TRUE, nrow(X)))
})
cat(spent[["user.self"]] + spent[["sys.self"]], evaluations, search@fitnessValue)
