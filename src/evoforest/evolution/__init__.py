"""The search loop and its operators. Knows nothing of classifiers."""
